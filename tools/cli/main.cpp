#include "tools/cli/commands.h"

int main(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "engine") return chgate::cli::kExitWrongUse;
  return chgate::cli::run_engine({argv + 2, argv + argc});
}
