# The compiler and libraries that tools/toolchain.sh installs into .toolchain/build.
channels:
  - conda-forge
dependencies:
  - antlr=4.13.2
  - antlr-cpp-runtime=4.13.1
  - benchmark=1.9
  - ccache=4
  - cli11=2
  - cmake=4
  - cpp-httplib=0.43.2
  - gmock=1.17
  - gtest=1.17
  - gxx=15
  - jwt-cpp=0.7.2
  - libboost-headers=1.91
  - mold=2.40
  - ninja=1
  - nlohmann_json=3.12
  - nodejs=26
  - openssl=3.6
  - prometheus-cpp=1
  - rapidcheck
  - spdlog=1.17
  - tomlplusplus=3
