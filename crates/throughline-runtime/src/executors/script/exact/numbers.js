// Numbers that a float cannot hold, and the operators that rewritten code calls. On floats alone, each
// operator gives just what JavaScript's does.
({ parse, format, operations, compare, round }, wouldRound) => {
  const [Float, Integer] = [Number, BigInt];
  const isBeyondSafe = (value) =>
    typeof value === "number" && (value > 9007199254740991 || value < -9007199254740991) && value - value === 0;
  const inexact = (what) =>
    new RangeError(`${what} cannot be done exactly on so long a number; use BigInt(x), or approximate(x) to round`);

  /** There is one for each value, so that `includes`, `switch`, `Map` and `Set` can compare them. */
  class Exact {
    static #known = new Map();
    #text;
    #decimal;

    static of(text) {
      const decimal = parse(text);
      const key = `${decimal.sign} ${decimal.digits} ${decimal.exponent}`;
      if (!Exact.#known.has(key)) {
        const exact = new Exact();
        exact.#text = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text) ? text : format(decimal);
        exact.#decimal = decimal;
        Exact.#known.set(key, Object.freeze(exact));
      }
      return Exact.#known.get(key);
    }

    static decimalOf(value) {
      return value instanceof Exact ? value.#decimal : parse(`${value}`);
    }

    /** The float that it spells, if it is one that was only printed with more digits than it needs. */
    static floatOf(exact) {
      const [float, { digits }] = [Float(exact.#text), exact.#decimal];
      if (digits.length > 17 || !/[.e]/i.test(exact.#text) || float - float !== 0) return undefined;
      return compare(parse(float.toPrecision(digits.length)), exact.#decimal) === 0 ? float : undefined;
    }

    [Symbol.toPrimitive](hint) {
      const primitive = hint === "string" ? this.#text : Exact.floatOf(this);
      if (primitive === undefined) throw inexact("this");
      return primitive;
    }

    toString(radix = 10) {
      return radix === 10 ? this.#text : toInteger(this).toString(radix);
    }

    toFixed(places = 0) {
      const count = Math.trunc(places);
      if (!(count >= 0 && count <= 100)) throw new RangeError("toFixed takes from 0 to 100 places");
      return format(round(this.#decimal, count, (_, tail) => tail >= "5"), count);
    }

    toJSON() {
      return JSON.rawJSON(this.#text);
    }
  }
  const { decimalOf, floatOf } = Exact;
  const isExact = (value) => value instanceof Exact;

  /** The number that a decimal text spells. */
  const fromText = (text) => (wouldRound(text) ? Exact.of(text) : Float(text));
  const fromDecimal = (decimal) => fromText(format(decimal));

  /** What `Number(value)` gives, but never rounded. */
  const toNumber = (value) => {
    if (typeof value === "number" || isExact(value)) return value;
    const float = Float(value);
    if (float !== float || (typeof value !== "string" && typeof value !== "bigint")) return float;
    const text = `${value}`.trim();
    if (/^0[box]/i.test(text)) return fromText(`${Integer(text)}`);
    return /\d/.test(text) ? fromText(text) : float;
  };

  /** For each float beyond 2^53 that was computed, whether it has all its digits. */
  const verdicts = new Map();
  const isSound = (value) =>
    !isBeyondSafe(value) || (verdicts.get(Math.abs(value)) ?? decimalOf(value).digits.length <= 15);
  const wasRounded = (value) => verdicts.get(value) === false;
  const approximate = (value) => {
    const float = Float(isExact(value) ? `${value}` : value);
    if (isBeyondSafe(float)) verdicts.set(Math.abs(float), true);
    return float;
  };

  const toInteger = (value) => {
    if (!isSound(value)) throw new RangeError("this float is beyond 2^53, and has already lost digits");
    if (!isExact(value)) return Integer(value);
    if (decimalOf(value).exponent < 0) throw new RangeError("this number is not an integer");
    return Integer(format(decimalOf(value)));
  };

  const isFinite = (number) => isExact(number) || number - number === 0;
  const asFloat = (number) => (isExact(number) ? floatOf(number) : number);

  const arithmetic = (symbol, native) => {
    const exactly = (a, b) => (isSound(a) && isSound(b) ? operations[symbol](decimalOf(a), decimalOf(b)) : undefined);
    const onFloats = (a, b) => {
      const result = native(a, b);
      if (isBeyondSafe(result)) {
        const exact = exactly(a, b);
        const isRight = exact !== undefined && compare(exact, decimalOf(result)) === 0;
        verdicts.set(Math.abs(result), isRight && verdicts.get(Math.abs(result)) !== false);
      }
      return result;
    };
    return (left, right) => {
      if (typeof left === "number" && typeof right === "number") return onFloats(left, right);
      if (typeof left === "bigint" || typeof right === "bigint") {
        return native(isExact(left) ? toInteger(left) : left, isExact(right) ? toInteger(right) : right);
      }
      const [a, b] = [toNumber(left), toNumber(right)];
      if (asFloat(a) !== undefined && asFloat(b) !== undefined) return onFloats(asFloat(a), asFloat(b));
      if (!isFinite(a) || !isFinite(b)) return native(approximate(a), approximate(b));
      const result = exactly(a, b);
      if (result === undefined) throw inexact(`\`${symbol}\``);
      return fromDecimal(result);
    };
  };

  /** Below zero, zero or above it; NaN if there is no order. */
  const order = (left, right) => {
    const [a, b] = [toNumber(left), toNumber(right)];
    if (isFinite(a) && isFinite(b)) return compare(decimalOf(a), decimalOf(b));
    return isFinite(a) ? -b : a;
  };
  const ordering = (native) => (a, b) => (isExact(a) || isExact(b) ? native(order(a, b), 0) : native(a, b));
  const isNumber = (value) => typeof value === "number" || typeof value === "bigint" || isExact(value);
  const same = (a, b) => a === b || (isExact(a) !== isExact(b) && isNumber(a) && isNumber(b) && order(a, b) === 0);
  // oxlint-disable-next-line eqeqeq
  const alike = ordering((a, b) => a == b);

  const add = arithmetic("+", (a, b) => a + b);
  const isText = (value) => typeof value === "string" || (Object(value) === value && !isExact(value));
  const operators = {
    "+": (a, b) => {
      if (typeof a === "number" && typeof b === "number") return add(a, b);
      if (!isExact(a) && !isExact(b)) return a + b;
      return isText(a) || isText(b) ? `${a}${b}` : add(a, b);
    },
    "-": arithmetic("-", (a, b) => a - b),
    "*": arithmetic("*", (a, b) => a * b),
    "/": arithmetic("/", (a, b) => a / b),
    "%": arithmetic("%", (a, b) => a % b),
    "**": arithmetic("**", (a, b) => a ** b),
    "<": ordering((a, b) => a < b),
    "<=": ordering((a, b) => a <= b),
    ">": ordering((a, b) => a > b),
    ">=": ordering((a, b) => a >= b),
    "==": alike,
    "!=": (a, b) => !alike(a, b),
    "===": same,
    "!==": (a, b) => !same(a, b),
    "unary +": (value) => (typeof value === "bigint" ? +value : toNumber(value)),
    "unary -": (value) => {
      const number = typeof value === "bigint" ? value : toNumber(value);
      return isExact(number) ? Exact.of(`-${number}`.replace("--", "")) : -number;
    },
    "unary typeof": (value) => (isExact(value) ? "number" : typeof value),
    /** `holder[key] += value`, which reads the member before it evaluates the value. */
    update: (holder, key, symbol) => {
      const old = holder[key];
      return (value) => (holder[key] = operators[symbol](old, value));
    },
    literal: fromText,
  };

  const rounded = (exact, isUp) => fromDecimal(round(decimalOf(exact), 0, isUp));
  const conversions = { decimalOf, fromText, toNumber, toInteger, approximate };
  return { ...conversions, operators, isExact, isSound, wasRounded, order, rounded };
};
