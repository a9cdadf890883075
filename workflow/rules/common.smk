# Every job's declared output is a seal: the checksums of the files that it made, written last.
# Its `signature` is a digest of the settings and source that it depends on.
import sys
from contextlib import contextmanager
from pathlib import Path

from offsupport.errors import InputError
from offsupport.study.reading import read_yaml
from offsupport.study.workflow import Workflow

DEFAULT_STUDY = Path(str(workflow.current_basedir)).parent.parent / "config" / "default.yaml"


@contextmanager
def plain_errors():
    try:
        yield
    except InputError as error:
        sys.exit(str(error))


with plain_errors():
    # `configfile:` would merge the default study into the user's own.
    if workflow.overwrite_configfiles:
        plan = Workflow(Path(workflow.overwrite_configfiles[-1]), config)
    else:
        plan = Workflow(DEFAULT_STUDY, read_yaml(DEFAULT_STUDY) | config)

if workflow.is_main_process:
    plan.forget_damaged()


onstart:
    with plain_errors():
        plan.start()
