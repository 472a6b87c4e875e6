// What OpenCL's drivers need from the process that loads them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opserve {

// $XDG_CACHE_HOME/opserve, or ~/.cache/opserve, or empty if neither variable is set.
std::filesystem::path DefaultCacheDir();

// A driver may bring a newer C++ library than the one that this process has loaded, and then cannot
// load. If so, this starts the program again with that library. Call it first of all.
void RestartIfADriverNeedsIt(char** argv);

// Sets the environment that drivers read as they start, unless the user has. PoCL keeps its own
// files inside `folder`. Call it once, before ListDevices and before any thread starts.
void ConfigureDrivers(const std::filesystem::path& folder);

// What the environment tells a driver to add to every build.
std::string ExtraBuildOptions();

// Makes PoCL's folder again if someone has removed it. PoCL can neither build nor load without it.
void RestoreDriverFolder();

// Why each installed driver that cannot be loaded cannot. OpenCL passes over those in silence.
std::vector<std::string> DriverErrors();

}  // namespace opserve
