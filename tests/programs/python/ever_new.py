"""Calls thousands of brief functions, each once: three quarters under before(), then the rest."""

SOURCE = "def brief{}():\n for _ in range(15000): pass\n"
CODES = [compile(SOURCE.format(number), __file__, "exec").co_consts[0] for number in range(4000)]
FUNCTIONS = [type(lambda: 0)(code, {}) for code in CODES]


def work(functions):
    for function in functions:
        function()


def before():
    work(FUNCTIONS[:3000])


def after():
    work(FUNCTIONS[3000:])


before()
after()
