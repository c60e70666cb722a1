package sweep

import _ "genbound/internal/commands"
