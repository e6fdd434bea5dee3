from datetime import UTC, datetime

from fengxiang.cli import options


def status(
    as_json: options.Json = False,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    namespace: options.Namespace = None,
) -> None:
    """Show who is running, how far behind they are, and how fresh the counts are."""

    from fengxiang.aggregates import keys
    from fengxiang.aggregates.view import View
    from fengxiang.workers import clients
    from fengxiang.workers.status import DEAD_LETTERS_COUNTED, read_status

    settings = options.load_settings(kafka=kafka, redis=redis, namespace=namespace)
    with keys.explained(settings), clients.explained(settings):
        report = read_status(settings, View(settings))
    if as_json:
        print(report.model_dump_json(indent=2))
        return

    counts = f"{report.counted_topics:,} topics"
    if report.last_counted_at:
        age = datetime.now(UTC).replace(microsecond=0) - report.last_counted_at
        counts += f", last counted {max(0, age.total_seconds()):,.0f} s ago"
    if report.rebuilding:
        counts += "; REBUILDING from Kafka, too low until that ends"
    lines = {"Namespace": report.namespace}
    for name, group, command in (
        ("Workers", report.workers, "worker"),
        ("Aggregators", report.aggregators, "aggregate"),
    ):
        hint = "" if group.members else f"; start one with `fengxiang {command}`"
        lines[name] = f"{group.members} running, lag {group.lag:,}{hint}"
    lines |= {"Counts": counts, "Dead letters": f"{report.dead_letters:,}"}
    if report.dead_letters == DEAD_LETTERS_COUNTED:
        lines["Dead letters"] += " or more"
    if report.replay_from:
        lines["Replay"] = (
            f"Kafka holds every post since {report.replay_from.isoformat(' ', 'seconds')}"
        )
    if report.recent_events:
        share = report.recent_unmatched / report.recent_events
        lines["Unmatched"] = (
            f"{share:.0%} of the latest {report.recent_events:,} posts had no topic"
        )
    if report.over_topic_limit:
        lines["Topic limit"] = (
            f"{report.over_topic_limit:,} mentions not counted; see max_producer_topics"
        )
    for name, value in lines.items():
        print(f"{name:<14}{value}")
