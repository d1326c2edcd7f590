"""The seam: which backend runs a plan, on how many threads, into what memory."""
