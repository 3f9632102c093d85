"""From recorded runs of the `map` matrix to docs/map.html and docs/map.md.

runs -> findings.py -> assembly.py -> a Map (data.py) -> page.py, summary.py and news.py
"""
