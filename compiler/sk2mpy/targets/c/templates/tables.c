struct ${name}_tables {
${fields}
};

#ifdef MICROPY_ENABLE_DYNRUNTIME
// A native module's tables come from floats.py: on RISC-V, constants would take executable RAM.
#define tables ((const struct ${name}_tables *)given.block)
#else
static const struct ${name}_tables tables[1] = {{
${items}
}};
#endif

