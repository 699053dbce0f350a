/** A worker's timer keeps its pace in a hidden tab, where the page's own are slowed down. */

setInterval(() => postMessage(null), 50);
