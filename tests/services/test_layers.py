"""What import-linter cannot see: it knows which modules are imported, but not which names."""

import ast
from pathlib import Path

from baseliner import services
from baseliner.db.copying import all_tables

SERVICES = Path(services.__file__).parent


def test_no_service_imports_a_table_or_runs_a_query():
    tables = {table.name for table in all_tables()}

    def is_sql(node):
        if isinstance(node, ast.ImportFrom):
            return node.module.startswith("baseliner.db.") and any(one.name in tables for one in node.names)
        return isinstance(node, ast.Attribute) and node.attr in ("c", "execute", "scalar", "scalars")

    assert not [
        f"{file.relative_to(SERVICES)}:{node.lineno}"
        for file in SERVICES.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if is_sql(node)
    ]
