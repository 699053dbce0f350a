/** Since when there has been no link. The server gives that time back, also after a reload. */

export class LostLink {
  /** @type {{tab: string, since: number} | null} */
  #loss = null;
  #key;

  /** @param {string} key Names the run. */
  constructor(key) {
    this.#key = key;
    this.#withStorage((storage) => (this.#loss = JSON.parse(storage.getItem(key) ?? "null")));
  }

  /** What to add to the socket's address. */
  get query() {
    if (!this.#loss) return "";
    return `&lost_ms=${Math.max(0, Date.now() - this.#loss.since)}&lost_tab=${this.#loss.tab}`;
  }

  /**
   * @param {string} tab
   * @param {number} agoMs
   */
  begin(tab, agoMs) {
    this.#loss ??= { tab, since: Date.now() - Math.round(agoMs) };
    this.#withStorage((storage) => storage.setItem(this.#key, JSON.stringify(this.#loss)));
  }

  end() {
    this.#loss = null;
    this.#withStorage((storage) => storage.removeItem(this.#key));
  }

  /** @param {(storage: Storage) => unknown} use */
  #withStorage(use) {
    try {
      use(sessionStorage);
    } catch {
      // A browser may refuse storage. The loss is then known only until a reload.
    }
  }
}
