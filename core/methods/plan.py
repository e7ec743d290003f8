"""Which methods a study runs, under which names and with which options."""

from dataclasses import dataclass

from cislink.core.errors import suggestion
from cislink.core.ledger import Ledger
from cislink.core.methods import imports
from cislink.core.methods.base import Method
from cislink.core.methods.registry import METHOD_NAMES, method_named
from cislink.core.settings import Settings
from cislink.core.study_file import StudyFile


@dataclass(frozen=True)
class PlannedMethod:
    name: str
    kind: str  # the method's name in the registry
    method: Method
    options: Settings


def _planned(study: StudyFile, name: str, kind: object, overrides: dict[str, object]) -> PlannedMethod:
    if not isinstance(kind, str) or kind not in METHOD_NAMES:
        raise study.fault(f"there is no method '{kind}'. {suggestion(str(kind), METHOD_NAMES)}")
    method = method_named(kind)
    if lacking := method.lacks(study.settings):
        raise study.fault(f"the method '{kind}' needs {lacking}")
    table = study.method_tables.get(kind, {})
    options = study.method_options(method.options, table, kind)
    if overrides:
        options = study.method_options(method.options, table | overrides, f"runs.{name}")
    return PlannedMethod(name, kind, method, options)


def _runs_unlisted(study: StudyFile, kind: str) -> bool:
    method = method_named(kind)
    return not method.lacks(study.settings) and (kind in study.method_tables or method.by_default(study.settings))


def plan_methods(study: StudyFile) -> list[PlannedMethod]:
    settings = study.settings
    kinds = settings.methods
    if kinds is None:
        kinds = [kind for kind in METHOD_NAMES if _runs_unlisted(study, kind)]
    imported = [
        PlannedMethod(given_import.name, imports.KIND, imports.METHOD, given_import)
        for given_import in settings.imports
    ]
    kinds = [kind for kind in kinds if kind in METHOD_NAMES or kind not in {planned.name for planned in imported}]
    plan = [_planned(study, kind, kind, {}) for kind in dict.fromkeys(kinds)]
    for given in settings.runs:
        overrides = dict(given)
        name, kind = overrides.pop("name", None), overrides.pop("method", None)
        if not name or not isinstance(name, str) or kind is None:
            raise study.fault("each [[runs]] needs a 'name' and a 'method'")
        plan.append(_planned(study, name, kind, overrides))
    plan += imported
    names = [planned.name for planned in plan]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise study.fault(f"two methods are named '{repeated}'. Give each its own name")
    if "distance" in names:
        raise study.fault("'distance' is the name of the benchmark's baseline. Give the method another")
    if unread := next((kind for kind in study.method_tables if kind not in {planned.kind for planned in plan}), None):
        raise study.fault(f"nothing reads [{unread}], since the study does not run that method")
    if not plan:
        raise study.fault("no method can run. Add a [panel], [[cells]] or [[imports]]")
    return plan


def allowed_by_files(study: StudyFile, plan: list[PlannedMethod], ledger: Ledger) -> list[PlannedMethod]:
    """Without the methods that run only by default, and that the files turn out not to allow."""
    allowed = []
    for planned in plan:
        asked = (
            study.settings.methods is not None or planned.name != planned.kind or planned.kind in study.method_tables
        )
        if not asked and planned.method.files_lack and (lacking := planned.method.files_lack(study.settings)):
            ledger.notice(f"{planned.method.title} is left out, since it needs {lacking}.")
        else:
            allowed.append(planned)
    return allowed
