// Teaches the built-ins about numbers that a float cannot hold. Any other throws when it is given one.
({ operators, isExact, decimalOf, fromText, toNumber, toInteger, approximate, order, rounded }, wouldRound) => {
  const [Float, Integer] = [Number, BigInt];
  /** `call` gets the built-in, its arguments and its `this`. */
  const replace = (holder, name, call) => {
    holder[name] = new Proxy(holder[name], { apply: (native, self, values) => call(native, values, self) });
  };
  const extend = (holder, name, onExact) =>
    replace(holder, name, (native, values) => (values.some(isExact) ? onExact(...values) : native(...values)));

  const extreme = (sign) => (...values) => {
    const numbers = values.map(toNumber);
    if (numbers.some(Float.isNaN)) return NaN;
    return numbers.reduce((best, next) => (order(next, best) * sign > 0 ? next : best));
  };
  extend(Math, "max", extreme(1));
  extend(Math, "min", extreme(-1));
  extend(Math, "sign", (x) => decimalOf(x).sign);
  extend(Math, "abs", (x) => (decimalOf(x).sign < 0 ? operators["unary -"](x) : x));
  extend(Math, "trunc", (x) => rounded(x, () => false));
  extend(Math, "floor", (x) => rounded(x, (sign) => sign < 0));
  extend(Math, "ceil", (x) => rounded(x, (sign) => sign > 0));
  extend(Math, "round", (x) => rounded(x, (sign, tail) => (sign > 0 ? tail >= "5" : tail > "5")));
  replace(Math, "pow", (_, [base, power]) => operators["**"](base, power));
  extend(Float, "isInteger", (x) => isExact(x) && decimalOf(x).exponent >= 0);
  extend(Float, "isFinite", isExact);
  extend(globalThis, "isFinite", isExact);
  extend(globalThis, "isNaN", () => false);

  replace(globalThis, "Number", (_, values) => (values.length > 0 ? toNumber(values[0]) : 0));
  replace(globalThis, "BigInt", (_, [value]) => toInteger(value));
  replace(globalThis, "parseFloat", (native, [value]) => {
    const [text] = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i.exec(`${value}`.trim()) ?? [];
    return text === undefined || typeof value === "number" ? native(value) : fromText(text);
  });
  replace(globalThis, "parseInt", (native, [value, radix]) => {
    const float = native(`${value}`, radix);
    if (!(Math.abs(float) > Float.MAX_SAFE_INTEGER) || typeof value === "number") return float;
    const text = `${value}`.trim().replace(/^[+-]/, "");
    const isHex = /^0x/i.test(text) && [0, 16].includes(radix | 0);
    const base = isHex ? 16 : radix | 0 || 10;
    let whole = 0n;
    for (const letter of text.slice(isHex ? 2 : 0)) {
      const digit = native(letter, base);
      if (Float.isNaN(digit)) break;
      whole = whole * Integer(base) + Integer(digit);
    }
    return fromText(`${float < 0 ? -whole : whole}`);
  });
  Float.prototype.constructor = Number;
  [Float.parseInt, Float.parseFloat] = [parseInt, parseFloat];

  replace(JSON, "parse", (native, [text, reviver]) => {
    if (!wouldRound(`${text}`.toWellFormed())) return native(text, reviver);
    return native(text, function (key, read, context) {
      const value = typeof read === "number" && context.source ? fromText(context.source) : read;
      return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
    });
  });

  for (const name of ["sort", "toSorted"]) {
    replace(Array.prototype, name, (native, [comparator], list) => {
      if (typeof comparator !== "function") return native.call(list, comparator);
      return native.call(list, (a, b) => {
        const difference = comparator(a, b);
        return isExact(difference) ? decimalOf(difference).sign : difference;
      });
    });
  }

  globalThis.approximate = approximate;
};
