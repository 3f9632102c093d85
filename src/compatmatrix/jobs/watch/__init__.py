"""The `watch` job: run the tests, and again after each edit. Start reading at `loop.py`."""
