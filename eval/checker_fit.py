"""Fits the checker's adapter, which teaches it to tell an answer from a passage on the same subject.

    PYTHON -m eval.checker_fit

PYTHON has torch, transformers and peft. Run `eval.search_fit` afterwards, since the confidence depends on the result.
"""

import random
from collections.abc import Iterable
from pathlib import Path

import peft
import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedTokenizerBase

from eval.checker_pairs import Contrast, contrasts, siblings, twin_contrasts

MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
TARGET = Path(__file__).parents[1] / "core" / "encoder" / "adapter.safetensors"
RANK, BATCH, RATE = 16, 12, 1e-3
MISLABELLED = 0.02
REHEARSED, TWINS_RATE = 6000, 5e-4
"""A second round mixes the twins with so many of the first round's questions, so that those are not forgotten."""


def batches(
    drawn: Iterable[Contrast], tokenizer: PreTrainedTokenizerBase, chance: random.Random
) -> list[list[Contrast]]:
    """Texts of like length go together, to save padding."""

    def length(each: Contrast) -> float:
        return max(map(len, tokenizer([each.question] * 2, [each.right, each.wrong]).input_ids)) + chance.random()

    ordered = sorted(drawn, key=length)
    found = [ordered[at : at + BATCH] for at in range(0, len(ordered), BATCH)]
    return chance.sample(found, len(found))


def train(model: peft.PeftModel, drawn: Iterable[Contrast], rate: float, chance: random.Random) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    steps = batches(drawn, tokenizer, chance)
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, len(steps), pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    losses = []
    for step, batch in enumerate(steps, 1):
        questions, rights, wrongs = map(list, zip(*batch, strict=True))
        pairs = tokenizer(questions * 2, rights + wrongs, padding=True, return_tensors="pt")
        scores = model(**pairs).logits[:, 0]
        labels = torch.tensor([1 - MISLABELLED, MISLABELLED]).repeat_interleave(len(batch))
        right, wrong = scores.chunk(2)
        loss = binary_cross_entropy_with_logits(scores, labels) + softplus(wrong - right).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"Step {step} of {len(steps)}: loss {sum(losses[-100:]) / 100:.3f}", flush=True)


def main() -> None:
    torch.manual_seed(0)
    config = peft.LoraConfig(r=RANK, lora_alpha=RANK, target_modules=r".*\.layer\..*\.(query|key|value|dense)")
    model = peft.get_peft_model(AutoModelForSequenceClassification.from_pretrained(MODEL), config).eval()
    chance = random.Random(0)
    train(model, contrasts(siblings(), chance), RATE, chance)
    chance = random.Random(1)
    rehearsed = chance.sample(list(contrasts(siblings(), chance)), REHEARSED)
    train(model, [*twin_contrasts(chance), *rehearsed], TWINS_RATE, chance)
    changes = peft.get_peft_model_state_dict(model)
    save_file({name.partition("roberta.")[2]: each.half() for name, each in changes.items()}, TARGET)


if __name__ == "__main__":
    main()
