"""BERT's and RoBERTa's forward pass, for the presets' encoders.

transformers runs any other encoder, and the tests hold this to it. Its import would be half of a short run.
"""

import json
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors import safe_open
from torch import nn
from torch.nn import functional

Weights = Callable[[str], nn.Parameter]


class Bert(nn.Module):
    """Its linear layers have the paths that transformers gives them, so adapters fit either."""

    def __init__(self, folder: Path, layers: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.config = SimpleNamespace(**json.loads((folder / "config.json").read_text("utf-8")))
        is_roberta = self.config.model_type == "roberta"
        self.first_position = self.config.pad_token_id + 1 if is_roberta else 0
        with safe_open(folder / "model.safetensors", "pt") as file:

            def weights(name: str) -> nn.Parameter:
                return nn.Parameter(file.get_tensor(f"roberta.{name}" if is_roberta else name).to(dtype), False)

            self.words, self.positions, self.kinds = (
                weights(f"embeddings.{table}_embeddings.weight") for table in ("word", "position", "token_type")
            )
            self.norm = _norm(weights, "embeddings", self.config)
            count = self.config.num_hidden_layers if layers == -1 else layers
            stack = [_Layer(weights, f"encoder.layer.{number}", self.config) for number in range(count)]
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(stack)})

    @property
    def device(self) -> torch.device:
        return self.words.device

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        positions = self.positions[self.first_position : self.first_position + input_ids.shape[1]]
        hidden = self.norm(self.words[input_ids] + self.kinds[0] + positions)
        unseen = hidden.new_zeros(attention_mask.shape).masked_fill(~attention_mask, -torch.inf)
        unseen = unseen.repeat_interleave(self.config.num_attention_heads, 0)[:, None]
        for layer in self.encoder.layer:
            hidden = layer(hidden, unseen)
        return SimpleNamespace(last_hidden_state=hidden)


class _Layer(nn.Module):
    def __init__(self, weights: Weights, path: str, config: Any) -> None:
        super().__init__()

        def linear(*names: str, within: str) -> nn.ModuleDict:
            return nn.ModuleDict({name: _linear(weights, f"{path}.{within}.{name}") for name in names})

        self.heads = config.num_attention_heads
        projections = linear("query", "key", "value", within="attention.self")
        self.attention = nn.ModuleDict({"self": projections, "output": linear("dense", within="attention.output")})
        self.intermediate, self.output = linear("dense", within="intermediate"), linear("dense", within="output")
        self.attention_norm = _norm(weights, f"{path}.attention.output", config)
        self.output_norm = _norm(weights, f"{path}.output", config)

    def forward(self, hidden: torch.Tensor, unseen: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            project(hidden).unflatten(2, (self.heads, -1)).transpose(1, 2).flatten(0, 1)
            for project in self.attention["self"].values()
        )
        shares = torch.baddbmm(unseen, query, key.transpose(1, 2), alpha=query.shape[2] ** -0.5).softmax(2)
        mixed = (shares @ value).unflatten(0, (-1, self.heads)).transpose(1, 2).flatten(2)
        hidden = self.attention_norm(self.attention["output"].dense(mixed) + hidden)
        return self.output_norm(self.output.dense(functional.gelu(self.intermediate.dense(hidden))) + hidden)


def _linear(weights: Weights, path: str) -> nn.Linear:
    layer = nn.Linear(1, 1, device="meta")  # drawing weights of the real size would take longer than reading them
    layer.weight, layer.bias = weights(f"{path}.weight"), weights(f"{path}.bias")
    return layer


def _norm(weights: Weights, path: str, config: Any) -> nn.LayerNorm:
    norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
    norm.weight, norm.bias = weights(f"{path}.LayerNorm.weight"), weights(f"{path}.LayerNorm.bias")
    return norm
