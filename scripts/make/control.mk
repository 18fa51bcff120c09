# Each node of a large tree passes through these for `bonsaictl status`.
$(addprefix $(OBJ)/init/,proto/%.o ctl/%.o daemon/control/snapshot.o): OPTIMIZE := -O2
