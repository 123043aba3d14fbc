"""Real crashes of a real host, judged by a ledger that its clients keep. It runs on Linux."""
