import "./form.js";
import "./results.js";
import "./windows.js";
import { open } from "./job.js";

addEventListener("popstate", open); // also when another address is typed
open();
