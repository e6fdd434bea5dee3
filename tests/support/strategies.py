from hypothesis import strategies as st

_PIECES = [
    *(
        "屏幕很好",
        "電池太差",
        "客服",
        "不错",
        "，",
        " ",
        "\n",
        "\u200b",
        "\u200d",
        "👨‍👩‍👧",
        "İß",
        "ＡＢ",
        "\x00",
    ),
    *(
        "//@甲:",
        "回复@乙:",
        "@丙 ",
        "<br />",
        "<img alt=[怒]>",
        "&amp;",
        "&#0;",
        "&#xd83d;",
        "&fjlig;",
        "\ud83d",
    ),
    *("http://example.invalid/a ", "...全文", "#话题#", "转发微博", "▁", "<s>", "</s>"),
]

# Any code point, surrogates too, among the pieces that cleaning acts on.
weibo_text = st.lists(
    st.sampled_from(_PIECES) | st.text(st.characters(exclude_categories=()), max_size=6),
    max_size=25,
).map("".join)
