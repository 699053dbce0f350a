/** Back and Reload show the whole list after a posted search, not an offer to send the form again. */

history.replaceState(null, "", location.href);
