"""One function is one row, and different functions are never one."""
import pytest

from support.binaries import addresses_in, functions, line_marked, named, tool
from support.program import Cairn


def innermost_names(cairn, binary, addresses):
    return {chain[0][0] for chain in named(cairn, binary, addresses)[0] if chain}


@pytest.fixture(scope="module")
def namesakes(compiled, module_folder):
    cairn = Cairn(module_folder)
    cairn.record("-F", "4999", "--", compiled("names/namesakes.cpp", compiler="g++"))
    return cairn


def test_overloads_and_lambdas_on_one_line_stay_apart(namesakes):
    line = line_marked("namesakes.cpp", "LAMBDAS")
    assert {stack[-1].removesuffix("_[i]") for stack in namesakes.stacks()} >= {
        "inlined(int)",
        "inlined(Point const*)",
        "called(int)",
        "called(Point const*)",
        "(anonymous namespace)::Box::get()",
        "(anonymous namespace)::Box::get() const",
        f"main::{{lambda:{line}}}::operator()",
        f"main::{{lambda:{line}#2}}::operator()",
    }


def test_a_lambda_starts_at_its_own_line(namesakes):
    rows = [row for row in namesakes.json("report")["functions"] if "{lambda" in row["name"]]
    assert [row["line"] for row in rows] == [line_marked("namesakes.cpp", "LAMBDAS")] * 2


@pytest.mark.parametrize("compiler, ending", [("gcc", ""), ("g++", "()")])
def test_folded_code_does_not_rename_an_inlined_copy(cairn, compiled, compiler, ending):
    flags = "-fno-ipa-icf -fno-toplevel-reorder -ffunction-sections -fuse-ld=gold -Wl,--icf=all"
    binary = compiled("names/folded.c", *flags.split(), compiler=compiler)
    twins = [start for name, start, _ in functions(binary) if "_twin" in name]
    assert len(twins) == 2 and twins[0] == twins[1]
    frames, _ = named(cairn, binary, addresses_in(binary))
    assert {chain[0][0] for chain in frames if len(chain) > 1} == {"private_twin" + ending}


def test_instructions_of_an_inlined_namesake_are_left_out(cairn, folder):
    for name, rounds in (("one", 20000), ("two", 30000)):
        (folder / f"{name}.c").write_text(
            f"static void twin(void) {{ for (volatile int i = 0; i < {rounds}; i++); }}\n"
            f"void {name}(void) {{ twin(); }}\n"
        )
    (folder / "main.c").write_text(
        "#include <time.h>\nvoid one(void), two(void);\n"
        "int main(void) { while (clock() < CLOCKS_PER_SEC / 10) one(), two(); }\n"
    )
    tool("gcc", "-O2", "-g", "-flto", "one.c", "two.c", "main.c", "-o", "app", cwd=folder)
    assert not {"one", "two"} & {name for name, _, _ in functions(folder / "app")}
    cairn.record("-F", "4999", "--", "./app")
    rows = cairn.json("annotate", "--asm", "twin@one.c")["instructions"]
    assert {row["file"] for row in rows} == {str(folder / "one.c")}


@pytest.mark.extended
def test_go_names_that_end_like_a_compilers_copy_stay_whole(cairn, folder):
    (folder / "app.go").write_text(
        "package main\n//go:noinline\nfunc cold() { println(1) }\n"
        "//go:noinline\nfunc part() { println(2) }\nfunc main() { cold(); part() }\n"
    )
    tool("go", "build", "-o", "app", "app.go", cwd=folder)
    wanted = {"main.cold", "main.part"}
    starts = [start for name, start, _ in functions(folder / "app") if name in wanted]
    assert innermost_names(cairn, folder / "app", starts) == wanted


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_a_copy_without_a_description_joins_its_inlined_copies(cairn, folder, compiler):
    """GCC folds the out-of-line copies, and then makes `second` again, with lines alone."""
    body = "(int n) { for (volatile int i = 0; i < n; i++); }"
    (folder / "app.c").write_text(
        f"#include <time.h>\nstatic inline void first{body}\nstatic inline void second{body}\n"
        "void (*volatile one)(int) = first, (*volatile two)(int) = second;\n"
        "int main(int n, char **) { while (clock() < CLOCKS_PER_SEC / 10)\n"
        "    n = 30000, first(n), second(n), one(n), two(n); }\n"
    )
    tool(compiler, "-O2", "-g", "app.c", "-o", "app", cwd=folder)
    cairn.record("-F", "4999", "--", "./app")
    names = [row["name"] for row in cairn.json("report")["functions"]]
    assert "first" in names and names.count("first") == 1 and names.count("second") == 1


@pytest.mark.parametrize("symbol", ["_ZN3app4spin17h0123456789abcdefE", "_RNvCs1234_3app4spin"])
def test_the_copies_of_a_rust_function_in_several_units_are_one(cairn, folder, symbol):
    for name in ("one", "two"):
        (folder / f"{name}.c").write_text(
            f"static void {symbol}(void) {{ for (volatile int i = 0; i < 20000000; i++); }}\n"
            f"void {name}(void) {{ {symbol}(); }}\n"
        )
    (folder / "main.c").write_text("void one(void), two(void); int main(void) { one(), two(); }")
    tool("gcc", "one.c", "two.c", "main.c", "-o", "app", cwd=folder)
    cairn.record("-F", "4999", "--", "./app")
    names = [row["name"] for row in cairn.json("report")["functions"]]
    assert {"one", "two"} <= set(names) and names.count("app::spin") == 1
