"""Fits the checker's adapter, which teaches it to tell an answer from a passage on the same subject.

    PYTHON -m eval.checker_fit

PYTHON has torch, transformers and peft. Run `eval.search_fit` afterwards, since the confidence depends on the result.
"""

import random
from pathlib import Path

import peft
import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits, softplus
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedTokenizerBase

from eval.checker_pairs import Contrast, contrasts, siblings

MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
TARGET = Path(__file__).parents[1] / "core" / "encoder" / "adapter.safetensors"
RANK, BATCH, RATE = 16, 12, 1e-3
MISLABELLED = 0.02


def batches(tokenizer: PreTrainedTokenizerBase, chance: random.Random) -> list[list[Contrast]]:
    """Each question once. Texts of like length go together, to save padding."""

    def length(each: Contrast) -> float:
        return max(map(len, tokenizer([each.question] * 2, [each.right, each.wrong]).input_ids)) + chance.random()

    drawn = sorted(contrasts(siblings(), chance), key=length)
    found = [drawn[at : at + BATCH] for at in range(0, len(drawn), BATCH)]
    return chance.sample(found, len(found))


def main() -> None:
    chance = random.Random(0)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    steps = batches(tokenizer, chance)
    config = peft.LoraConfig(r=RANK, lora_alpha=RANK, target_modules=r".*\.layer\..*\.(query|key|value|dense)")
    model = peft.get_peft_model(AutoModelForSequenceClassification.from_pretrained(MODEL), config).eval()
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, RATE, len(steps), pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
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
    changes = peft.get_peft_model_state_dict(model)
    save_file({name.partition("roberta.")[2]: each.half() for name, each in changes.items()}, TARGET)


if __name__ == "__main__":
    main()
