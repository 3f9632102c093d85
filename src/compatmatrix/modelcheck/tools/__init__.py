"""Programs that `check` runs in a cell's environment, outside any test.

`python -m modelcheck.tools NAME FOLDER` gives FOLDER/request.json to the `answer` function of the
module NAME, and writes each answer that it yields as a line of FOLDER/answers.
"""
