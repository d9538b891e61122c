"""Qwen3-VL's real classes and processor, with a tiny random configuration: nothing is fetched."""

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from tokenizers.pre_tokenizers import ByteLevel  # noqa: E402

from semdsl.augment.dataset import Recipe  # noqa: E402
from semdsl.model.training.examples import Stream  # noqa: E402

MARKS = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]

TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% for part in message.content %}{% if part.type == 'image' %}"
    "<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}{% endfor %}"
    "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _tokenizer():
    """Bytes, and a token for each keyword. Its own end token is not the template's."""
    words = ["WIRE", "CANVAS", "VIA", "Ġwidth", "Ġthe", "length"]
    merges = [(word[:cut], word[cut]) for word in words for cut in range(1, len(word))]
    pieces = [*sorted(ByteLevel.alphabet()), *map("".join, merges), "<|endoftext|>"]
    tokenizer = transformers.Qwen2Tokenizer(
        vocab={piece: number for number, piece in enumerate(pieces)}, merges=merges
    )
    tokenizer.add_special_tokens({"extra_special_tokens": [f"<|{mark}|>" for mark in MARKS]})
    return tokenizer


@pytest.fixture(scope="session")
def qwen(tmp_path_factory):
    """The folder of the model."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    folder, tokenizer = tmp_path_factory.mktemp("qwen"), _tokenizer()
    ids = {mark: tokenizer.convert_tokens_to_ids(f"<|{mark}|>") for mark in MARKS}
    patches = {"patch_size": 16, "temporal_patch_size": 2}
    config = transformers.Qwen3VLConfig(
        text_config={
            "vocab_size": len(tokenizer) + 13,  # As in the real one, more rows than tokens.
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "head_dim": 16,
            "attention_dropout": 0.1,  # So that a resumed run must restore its random numbers.
            "max_position_embeddings": 2048,
            "rope_parameters": {"rope_type": "default", "mrope_section": [4, 2, 2]},
        },
        vision_config={
            "depth": 2,
            "hidden_size": 16,
            "intermediate_size": 32,
            "num_heads": 2,
            "out_hidden_size": 32,
            "num_position_embeddings": 16,
            "deepstack_visual_indexes": [0],
            **patches,
        },
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    transformers.Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(merge_size=2, **patches),
        video_processor=transformers.Qwen3VLVideoProcessor(),
        tokenizer=tokenizer,
        chat_template=TEMPLATE,
    ).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def examples():
    """Six small images with short programs."""
    return Stream(Recipe(family="horizontal", size=(64, 64), scale=2), count=6)
