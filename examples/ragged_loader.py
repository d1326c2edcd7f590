"""A DataLoader whose workers turn images of any size into one padded batch with a mask.

python examples/ragged_loader.py

Needs torch.
"""

import numpy as np
import torch

import ndcore as nd

TABLE = nd.normalization([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


class Pictures(torch.utils.data.Dataset):
    """Stands in for decoded files: uint8 pixels, channels last, and a label."""

    def __len__(self) -> int:
        return 12

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        return np.full((40 + 5 * index, 90 - 3 * index, 3), 20 * index, "uint8"), index


def collate(samples: list[tuple[np.ndarray, int]]) -> tuple[torch.Tensor, ...]:
    images, labels = zip(*samples, strict=True)
    pixels, mask = nd.batch(
        images, "h w c -> c h w", ragged="h w", multiple_of=32, table=TABLE, along="c", mask=True
    )
    return torch.from_numpy(pixels), torch.from_numpy(mask), torch.tensor(labels)


if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(Pictures(), 4, num_workers=2, collate_fn=collate)
    for pixels, mask, labels in loader:
        print(labels.tolist(), tuple(pixels.shape), int(mask.sum()), f"{pixels[-1, 0, 0, 0]:.4f}")
