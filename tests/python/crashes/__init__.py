"""Real crashes of a real host, checked against a ledger that its clients keep. It runs on Linux."""
