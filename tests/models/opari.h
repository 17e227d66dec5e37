enum { ROUNDS = 3 };
