// Counts as the page shows them. Bare reposts take no side, so shares leave them out.

import { h } from "./dom.js";
import { percent, t } from "./text.js";

export const THIN_BELOW = 20;
export const SIDES = ["favor", "neither", "against"];

export function completed(counts) {
  const posts = counts.favor + counts.against + counts.none;
  return { ...counts, posts, neither: counts.none - counts.reposts, worded: posts - counts.reposts };
}

// Wilson's 95% interval of a share.
export function interval(hits, size) {
  const z = 1.96;
  const centre = (hits + z ** 2 / 2) / (size + z ** 2);
  const reach = (z * Math.sqrt((hits * (size - hits)) / size + z ** 2 / 4)) / (size + z ** 2);
  return [centre - reach, centre + reach];
}

export function stanceBar(counts) {
  const label = SIDES.map((side) => `${t(side)} ${percent(counts[side], counts.worded)}`).join(", ");
  return h(counts.worded < THIN_BELOW ? "div.bar.thin" : "div.bar", { role: "img", "aria-label": label },
    SIDES.map((side) => counts[side] > 0 && h(`span.${side}`, { style: `flex:${counts[side]}` })));
}
