P = {}
D = {}


def p(k, v):
    return P.get(k, v)
