000100* ONE RECORD FOR EACH ORDER. RECFM=FB, LRECL=88.                  ORDERS
000200 01  ORDER-RECORD.                                                ORDERS
000300     05  ORDER-NO             PIC 9(6).                           ORDERS
000400     05  CUSTOMER.                                                ORDERS
000500         10  NAME             PIC X(16).                          ORDERS
000600         10  CITY             PIC X(10).                          ORDERS
000700     05  PAY-TYPE             PIC X.                              ORDERS
000800         88  BY-CARD          VALUE 'C'.                          ORDERS
000900         88  BY-INVOICE       VALUE 'I'.                          ORDERS
001000     05  CARD.                                                    ORDERS
001100         10  LAST-FOUR        PIC X(4).                           ORDERS
001200         10  FILLER           PIC X.                              ORDERS
001300     05  INVOICE REDEFINES CARD.                                  ORDERS
001400         10  DUE-DATE         PIC 9(8) COMP-3.                    ORDERS
001500     05  LINE-COUNT           PIC S9(4) COMP.                     ORDERS
001600     05  ORDER-LINE           OCCURS 1 TO 3 TIMES                 ORDERS
001700                              DEPENDING ON LINE-COUNT.            ORDERS
001800         10  ITEM             PIC X(8).                           ORDERS
001900         10  QUANTITY         PIC S9(3).                          ORDERS
002000         10  AMOUNT           PIC S9(7)V99 COMP-3.                ORDERS
