"""Rows of tokens as a language model's batch: padded on the left, with an attention mask.

python examples/token_rows.py
"""

import ndcore as nd

PAD_ID = 50256
rows = [[464, 3290, 318, 922, 13], [15496], [40, 588, 11875]]

ids, attention_mask = nd.batch(rows, ragged=0, fill=PAD_ID, align="end", multiple_of=8, mask=int)
print(ids, attention_mask, sep="\n")
