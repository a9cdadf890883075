"""Judge the papers' claims, into `claims.csv` and a table for each."""

import numpy as np
import pandas as pd
import torch

from offsupport.claims import guarantees, penalties, rates, saddles, truncation
from offsupport.naming import slug, stream
from offsupport.results.bundle import record_of
from offsupport.results.files import replacing
from offsupport.results.summary import open_results, write_csv
from offsupport.stages.job import Job, log


def run(job: Job) -> None:
    torch.set_num_threads(1)
    claims = list(rates.claims(open_results(job.layout.folder)))
    for module in (penalties, guarantees, saddles, truncation):
        claims[:0] = module.claims(np.random.default_rng(stream(job.study.root_seed, module.__name__)))
    claims.sort(key=lambda claim: claim.paper != "WMRL")
    verdicts, folder = job.layout.summary / "claims.csv", job.layout.summary / "claims"
    with replacing(folder) as draft:
        draft.mkdir()
        for claim in claims:
            if claim.table:
                write_csv(pd.DataFrame(claim.table), draft / f"{slug(claim.claim)}.csv")
    table = pd.DataFrame(map(record_of, claims)).drop(columns="table")
    write_csv(table, verdicts)
    log.warning(
        "%s: %s", verdicts, ", ".join(f"{n} {verdict}" for verdict, n in table["verdict"].value_counts().items())
    )
    job.finish([verdicts, folder])
