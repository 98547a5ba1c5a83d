
// Follows a source of which one kernel is specialised. wrapping.py fills in the blanks.
#line 1 "$file"
$undefs
typedef decltype(anydev_signature_of($kernel)) anydev_kernel;

// The symbol of an instance of this tells which function a name stands for.
template <anydev_kernel::anydev_declared, char> __attribute__((global)) void anydev_found() {}

extern "C" __attribute__((global)) $attributes void $symbol($parameters) {
    $statements
    reinterpret_cast<anydev_kernel::anydev_called>(
        static_cast<anydev_kernel::anydev_declared>($kernel)
    )($arguments);
}
