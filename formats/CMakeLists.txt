# Tensors and models in files. The server reads only .npy, so it needs no picture library.
opserve_library(
  opserve_npy
  SOURCES file.cc file_kind.cc model_folder.cc npy.cc npy_header.cc
  PUBLIC opserve_core)

opserve_proto_library(opserve_triton_config_proto ${PROJECT_SOURCE_DIR} formats/triton_config.proto)

opserve_library(
  opserve_model_file
  SOURCES model_file.cc model_listing.cc triton_config.cc
  PUBLIC opserve_core
  PRIVATE opserve_npy opserve_triton_config_proto opserve_wire)

find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(MAGICK REQUIRED IMPORTED_TARGET GraphicsMagick)
pkg_check_modules(TIFF REQUIRED IMPORTED_TARGET libtiff-4)
pkg_check_modules(WEBP REQUIRED IMPORTED_TARGET libwebp libwebpdemux)

opserve_library(
  opserve_image
  SOURCES bmp.cc jpeg.cc magick.cc picture.cc png.cc tensor_file.cc tiff.cc webp.cc
  PUBLIC opserve_npy
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::EXIF PkgConfig::MAGICK PkgConfig::TIFF PkgConfig::WEBP)
