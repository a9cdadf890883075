# Every job's declared output is a seal: the checksums of the files that it made, written last.
# Its `signature` is a digest of the settings and source that it depends on.
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.utils import update_config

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
    paths = [Path(path) for path in workflow.overwrite_configfiles] or [DEFAULT_STUDY]
    if workflow.modifier.is_main_snakefile():
        config = {}
        for layer in [*map(read_yaml, paths), workflow.config_settings.config]:
            update_config(config, layer)
        plan = Workflow(paths[-1], config)
    else:  # imported as a module, which is given its study
        plan = Workflow(Path("config"), config)

    if workflow.is_main_process:
        plan.prepare(workflow.output_settings.dryrun)
        if not (workflow.modifier.is_main_snakefile() or workflow.output_settings.dryrun):
            plan.start()  # a module's `onstart` is not called


scattergather:
    train=1,  # how many jobs share the shards: --set-scatter train=8


TRAINED = gather.train(plan.seal("train", "{scatteritem}"))


onstart:
    with plain_errors():
        plan.start()
