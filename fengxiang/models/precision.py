"""bfloat16 for torch, where the hardware has it: up to three times as fast."""

import torch


def fast_arithmetic(device: torch.device) -> torch.autocast:
    on_gpu = device.type == "cuda"
    bfloat16 = torch.cuda.is_bf16_supported() if on_gpu else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=bfloat16)
