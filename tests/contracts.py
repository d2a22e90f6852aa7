"""An import-linter contract by which a package declares what others may import. `pyproject.toml` has the lists."""

from importlinter import Contract, ContractCheck, fields, output


class PublicModules(Contract):
    """Outside `package`, only its `__init__.py` and its `public` modules may be imported.

    A name in `public` is one module, or with `.*` a subpackage and all in it, or `*` for every module.
    `friends` are the packages that may import anything, since they are written against the insides.
    """

    package = fields.StringField()
    public = fields.ListField(fields.StringField(), required=False)
    friends = fields.ListField(fields.StringField(), required=False)

    def check(self, graph, verbose):
        def tree(package):
            return {package, *graph.find_descendants(package)}

        allowed = {self.package}
        for name in self.public or ():
            module = f"{self.package}.{name}".removesuffix(".*")
            if module not in graph.modules:
                raise ValueError(f"{self.package} declares {name} public, and has no such module")
            allowed |= tree(module) if name.endswith("*") else {module}
        insiders = set().union(*map(tree, (self.package, *(self.friends or ()))))
        imports = sorted(
            (importer, module)
            for module in tree(self.package) - allowed
            for importer in graph.find_modules_that_directly_import(module) - insiders
        )
        return ContractCheck(kept=not imports, metadata={"imports": imports})

    def render_broken_contract(self, check):
        for importer, module in check.metadata["imports"]:
            output.print_error(f"{importer} imports {module}, which is not public", bold=False)
        output.new_line()
