import json
from pathlib import Path

import great_expectations as gx
import pandas as pd

table = pd.read_csv("mnist.csv")
context = gx.get_context(mode="ephemeral")
asset = context.data_sources.add_pandas("csv").add_dataframe_asset("mnist")
batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
checks = [
    gx.expectations.ExpectTableColumnCountToEqual(value=785),
    gx.expectations.ExpectColumnValuesToBeInSet(column="label", value_set=list(range(10))),
    *(
        gx.expectations.ExpectColumnValuesToBeBetween(column=name, min_value=0, max_value=255)
        for name in table.columns[1:]
    ),
]
result = batch.validate(gx.ExpectationSuite(name="mnist", expectations=checks))
Path("validation.json").write_text(json.dumps(result.statistics))
raise SystemExit(not result.success)
