// The topics share one browser, which is slow to start.

import "./topics/numbers.js";
import "./topics/agreement.js";
import "./topics/limits.js";
import "./topics/code.js";
import "./topics/reshape.js";
import "./topics/large.js";
import "./topics/search.js";
import "./topics/keyboard.js";
import "./topics/places.js";
import "./topics/views.js";
import "./topics/ways.js";
import "./topics/chart.js";
import "./topics/waits.js";
import "./topics/diff.js";
import "./topics/recordings.js";
import "./topics/data_types.js";
import "./topics/looks.js";
