${hash_header}
SRC_USERMOD_C += $$(USERMOD_DIR)/binding.c
