"""Formulas from SBML's MathML and from PEtab's tables, each built from its own parser's tree."""

import functools
import math
from collections.abc import Callable, Mapping

import antlr4
import libsbml
from petab.v1.math.sympify import MathErrorListener, PetabMathExprLexer, PetabMathExprParser
from sympy import Expr, Symbol

from mechfit.errors import InputError, listed
from mechfit.physics.ode.formula import TIME, symbol
from mechfit.physics.ode.functions import FUNCTIONS, log, number

_BY_NAME_IN_LIBSBML = {
    f"AST_{kind}{name.upper()}": function
    for name, function in FUNCTIONS.items()
    for kind in ("", "FUNCTION_", "LOGICAL_", "RELATIONAL_")
}
_OPERATORS = {
    getattr(libsbml, name): function
    for name, function in _BY_NAME_IN_LIBSBML.items()
    if hasattr(libsbml, name)
}
_CONSTANTS = {
    libsbml.AST_CONSTANT_PI: number(math.pi),
    libsbml.AST_CONSTANT_E: number(math.e),
    libsbml.AST_CONSTANT_TRUE: number(1),
    libsbml.AST_CONSTANT_FALSE: number(0),
    libsbml.AST_NAME_AVOGADRO: number(6.02214179e23),  # as SBML fixes it
    libsbml.AST_NAME_TIME: TIME,
}
_SIGNS = {"+": "plus", "-": "minus", "*": "times", "/": "divide", "^": "power", "**": "power"}
_SIGNS |= {"<": "lt", "<=": "leq", ">": "gt", ">=": "geq", "==": "eq", "!=": "neq"}
_SIGNS |= {"&&": "and", "||": "or", "!": "not", "pow": "power"}
_IN_TABLES = FUNCTIONS | {sign: FUNCTIONS[name] for sign, name in _SIGNS.items()} | {"log": log}


def from_mathml(
    node: libsbml.ASTNode | None,
    model: libsbml.Model,
    scope: Mapping[str, Expr],
    inside: tuple[str, ...] = (),
) -> Expr:
    """`scope` has the local names, and `inside` the functions whose definitions this lies in."""
    if node is None or not node.isWellFormedASTNode():
        raise InputError(
            "A formula in the SBML model is missing or malformed. Check it with an SBML validator."
        )
    kind = node.getType()
    name = node.getName()
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if kind == libsbml.AST_REAL_E:  # libSBML's own product can be one digit off, which would move a switch
        return number(float(f"{node.getMantissa():.17f}e{node.getExponent()}"))
    if node.isNumber():
        return number(node.getValue())
    if kind == libsbml.AST_NAME:
        return scope.get(name, symbol(name))
    parts = [from_mathml(node.getChild(at), model, scope, inside) for at in range(node.getNumChildren())]
    if kind in (libsbml.AST_FUNCTION_ROOT, libsbml.AST_FUNCTION_LOG) and len(parts) == 1:
        parts.insert(0, number(2 if kind == libsbml.AST_FUNCTION_ROOT else 10))
    if kind in _OPERATORS:
        return _applied(name, _OPERATORS[kind], parts)
    defined = model.getFunctionDefinition(name) if kind == libsbml.AST_FUNCTION else None
    if defined is None:
        raise InputError(
            f"The SBML model uses {name}, which mechfit does not support. Write it without that."
        )
    if name in inside or defined.getNumArguments() != len(parts):
        raise InputError(f"The function {name} calls itself, or is given the wrong arguments. Correct it.")
    given = {defined.getArgument(at).getName(): part for at, part in enumerate(parts)}
    return from_mathml(defined.getBody(), model, given, (*inside, name))


@functools.lru_cache(4096)
def from_table(cell: str | float) -> Expr:
    try:
        return number(float(cell))
    except ValueError:
        lexer = PetabMathExprLexer(antlr4.InputStream(cell))
    parser = PetabMathExprParser(antlr4.CommonTokenStream(lexer))
    for each in (lexer, parser):
        each.removeErrorListeners()
        each.addErrorListener(MathErrorListener())
    try:
        return _built(parser.petabExpression().getChild(0))
    except ValueError as error:
        raise InputError(f"The formula {cell} is not supported ({error}). Write it as PEtab does.") from None


def _built(node: antlr4.ParserRuleContext) -> Expr:
    parts = list(node.getChildren())
    match type(node).__name__.removesuffix("Context"):
        case "Number":
            return number(float(node.getText()))
        case "BooleanLiteral":
            return number(node.TRUE() is not None)
        case "Var":
            return symbol(node.getText())
        case "ParenExpr":
            return _built(parts[1])
        case "FunctionCall":
            name = parts[0].getText()
            operands = parts[2].children[::2]  # with commas between them
        case _ if len(parts) == 1:
            return _built(parts[0])
        case _:  # an operator, which stands before its last operand
            name = parts.pop(-2).getText()
            operands = parts
    if name not in _IN_TABLES:
        raise ValueError(f"there is no function {name}")
    return _applied(name, _IN_TABLES[name], [_built(each) for each in operands])


def _applied(name: str, function: Callable[..., Expr], parts: list[Expr]) -> Expr:
    try:
        return function(*parts)
    except TypeError:
        raise InputError(f"{name} cannot take {len(parts)} arguments. Correct the formula.") from None


def expanded(formula: Expr, definitions: Mapping[Symbol, Expr]) -> Expr:
    for _ in range(len(definitions) + 1):
        defined = formula.free_symbols & definitions.keys()
        if not defined:
            return formula
        formula = formula.xreplace(definitions)
    raise InputError(f"{listed(defined)} is defined by itself. Correct the model.")
