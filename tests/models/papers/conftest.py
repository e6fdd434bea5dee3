import pytest
from transformers import BertConfig, BertModel, BertTokenizerFast


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    """The folder of a tiny random BERT, for the hub's."""
    folder = tmp_path_factory.mktemp("bert")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"我觉得,屏幕电池糟糕漂亮"]
    BertTokenizerFast(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(folder)
    return folder
