"""The `report` of a study file."""

from offsupport.study.section import Section


class Report(Section):
    pass
