# What must exist before any file can be compiled or linted.
add_custom_target(generated_headers)

chgate_library(grammar USES chgate_common)
