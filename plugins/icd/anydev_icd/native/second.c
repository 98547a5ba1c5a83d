/* The library that the folder of drivers names. A loader may find the platform both there and in
 * OCL_ICD_FILENAMES, and ocl-icd would then list it twice. */
__attribute__((visibility("default"))) void *anydev_find_second(const char *name);

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name) {
    return anydev_find_second(name);
}
