"""Which release broke a cell. `boundary`, `drift` and `symptom` are pure; the rest feeds them."""
