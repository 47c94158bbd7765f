# What the data must look like. `dvc repro` stops on data that does not. Edit freely.
classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
pixels: {shape: [28, 28, 1], range: [0, 255]}
# Any Great Expectations expectation, such as
#   - {type: expect_table_row_count_to_be_between, min_value: 100}
expectations:
