-- The source of shop.db: sqlite3 shop.db < shop.sql
PRAGMA page_size = 512;

CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    day DATE,
    city TEXT,
    status TEXT,
    amount DECIMAL(9, 2)
);

INSERT INTO orders (day, city, status, amount) VALUES
    ('2024-03-01', 'Leeds', 'paid', 59.80),
    ('2024-03-01', 'Zürich', 'paid', 120.00),
    ('2024-03-02', 'Leeds', 'cancelled', 15.25),
    ('2024-03-04', 'Porto', 'paid', 0.10),
    ('2024-03-04', 'Porto', 'paid', 0.20),
    ('2024-03-05', 'Zürich', 'paid', -20.00),
    ('2024-03-07', 'Leeds', 'paid', 1040.45),
    ('2024-03-08', 'Porto', 'open', NULL);
