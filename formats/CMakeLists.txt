# Tensors, pictures and models in files.
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(MAGICK REQUIRED IMPORTED_TARGET GraphicsMagick)
pkg_check_modules(TIFF REQUIRED IMPORTED_TARGET libtiff-4)
pkg_check_modules(WEBP REQUIRED IMPORTED_TARGET libwebp libwebpdemux)

opserve_library(
  opserve_npy
  SOURCES file.cc file_kind.cc model_folder.cc npy.cc npy_header.cc scores.cc
  PUBLIC opserve_core)

opserve_proto_library(opserve_triton_config_proto ${PROJECT_SOURCE_DIR} formats/triton_config.proto)

opserve_library(
  opserve_model_file
  SOURCES hub_config.cc image_recipe.cc model_file.cc model_listing.cc triton_config.cc
  PUBLIC opserve_core
  PRIVATE nlohmann_json::nlohmann_json opserve_npy opserve_triton_config_proto opserve_wire)

# The server links only these three decoders, which browsers use too.
opserve_library(
  opserve_encoded_image
  SOURCES encoded_image.cc jpeg.cc picture.cc png.cc webp.cc
  PUBLIC opserve_npy
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::EXIF PkgConfig::WEBP)

opserve_library(
  opserve_image
  SOURCES bmp.cc magick.cc tensor_file.cc tiff.cc
  PUBLIC opserve_encoded_image
  PRIVATE PkgConfig::MAGICK PkgConfig::TIFF)
