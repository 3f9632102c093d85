import importlib
import json
import sys
from pathlib import Path


def main(name: str, folder: Path) -> None:
    tool = importlib.import_module("." + name, __package__)
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    with (folder / "answers").open("w", encoding="utf-8") as answers:
        for answer in tool.answer(request):
            print(json.dumps(answer), file=answers, flush=True)


main(sys.argv[1], Path(sys.argv[2]))
