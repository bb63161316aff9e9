"""The checks of the code's layout can fail."""

import pytest

from harness import SOURCE, run

LAYERED = {
    "include/base/low.h": "int low(void);",
    "src/base/low.c": '#include "base/low.h"\nint low(void) { return 1; }',
    "src/cli/middle.h": "int middle(void);",
    "src/cli/middle.c": '#include "base/low.h"\nint middle(void) { return low(); }',
    "src/cli/top.h": "extern int top;",
    "src/cli/top.c": '#include "middle.h"\nint top;\nint run(void) { return middle(); }',
}


def check(script, folder, files):
    for path, text in (LAYERED | files).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text + "\n")
    return run(folder, program=SOURCE / "scripts" / script)


@pytest.mark.parametrize("script", ["check-cycles", "check-includes"])
def test_layered_code_passes(script, tmp_path):
    result = check(script, tmp_path, {})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("files, reason", [
    ({"src/base/low.c": "int middle(void);\nint low(void) { return middle(); }"},
     "src/base/low.c uses middle of src/cli/middle.c"),
    ({"src/base/low.c": "extern int top;\nint low(void) { return top; }"},
     "src/base/low.c uses top of src/cli/top.c"),
    ({"src/cli/middle.h": '#include "top.h"\nint middle(void);'},
     "src/cli/middle.c includes the header of src/cli/top.c"),
    ({"include/base/a.h": '#include "base/b.h"', "include/base/b.h": '#include "a.h"'},
     "include/base/b.h includes include/base/a.h"),
    ({"src/cli/darwin/a.c": "int b(void);\nint a(void) { return b(); }",
      "src/cli/darwin/b.c": "int a(void);\nint b(void) { return a(); }"},
     "src/cli/darwin/a.c uses b of src/cli/darwin/b.c"),
], ids=["calls", "a variable", "private headers", "public headers", "on macOS alone"])
def test_circle_is_found_and_explained(files, reason, tmp_path):
    result = check("check-cycles", tmp_path, files)
    assert result.returncode == 1 and reason in result.stderr


def test_files_of_two_systems_make_no_circle_together(tmp_path):
    assert check("check-cycles", tmp_path, {
        "src/cli/linux/a.c": "int b(void);\nint a(void) { return b(); }",
        "src/cli/darwin/b.c": "int a(void);\nint b(void) { return a(); }"}).returncode == 0


def test_source_that_does_not_compile_fails_the_check(tmp_path):
    result = check("check-cycles", tmp_path, {"src/cli/broken.c": "int broken(void) {"})
    assert result.returncode == 1 and "src/cli/broken.c" in result.stderr


def test_include_from_a_later_folder_is_found(tmp_path):
    result = check("check-includes", tmp_path, {"src/base/low.c": '#include "cli/cli.h"'})
    assert result.returncode != 0 and "base may not include cli" in result.stdout
